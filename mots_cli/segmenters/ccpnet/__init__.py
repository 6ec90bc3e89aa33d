"""CCPNet: its network, clustering, runtime, model file and bundled weights."""
