"""One file a command: parse, call the core, print. Heavy imports wait until a command runs."""
