"""Man pages, shell completions and the settings reference. `python -m mots_cli.cli.manuals` rewrites them."""
