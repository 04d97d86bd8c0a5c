description: What happened when? Export it with `--format trace`, and open that in Perfetto.
command: python3 heat.py
