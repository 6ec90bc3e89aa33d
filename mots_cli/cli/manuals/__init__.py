"""Man pages and shell completions, made from the command tree. `python -m mots_cli.cli.manuals` rewrites them."""
