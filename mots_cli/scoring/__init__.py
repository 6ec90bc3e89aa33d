"""The official MOTS and MOTChallenge metrics."""
