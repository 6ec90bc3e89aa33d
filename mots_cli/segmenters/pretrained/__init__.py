"""Models from the Hugging Face hub. They need the `pretrained` extra."""
