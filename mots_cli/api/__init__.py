"""The Python API. docs/python-api.md has examples. Other modules may change between releases."""

from mots_cli.api.scoring import convert, evaluate
from mots_cli.api.summaries import summarize
from mots_cli.api.tracking import Tracker, sort_track
from mots_cli.api.video import track
from mots_cli.ccp.database import InstanceDatabase
from mots_cli.ccp.paste import copy_paste
from mots_cli.ccp.settings import CcpSettings
from mots_cli.core.errors import MotsError, MotsWarning
from mots_cli.core.masks import Mask
from mots_cli.core.structures import Clip, Segment

__all__ = [
    "CcpSettings",
    "Clip",
    "InstanceDatabase",
    "Mask",
    "MotsError",
    "MotsWarning",
    "Segment",
    "Tracker",
    "convert",
    "copy_paste",
    "evaluate",
    "sort_track",
    "summarize",
    "track",
]
