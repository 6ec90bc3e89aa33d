"""From tracks to answers: what was seen, when, for how long, and how far it moved."""
