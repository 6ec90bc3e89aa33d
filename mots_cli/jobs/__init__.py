"""What each command does, with no printing. The command line and the API both call these."""
