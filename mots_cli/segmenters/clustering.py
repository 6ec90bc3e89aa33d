from dataclasses import dataclass
STRIDE = 4
@dataclass(frozen=True)
class ClusterSettings:
    pass
