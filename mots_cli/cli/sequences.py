"""Moved to jobs/sequences.py."""

from mots_cli.jobs.sequences import attempt, for_each_sequence, output_paths, raise_failures

__all__ = ["attempt", "for_each_sequence", "output_paths", "raise_failures"]
