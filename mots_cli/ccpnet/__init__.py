"""The CCPNet network and its training. Only this package and the pretrained segmenter need torch."""
