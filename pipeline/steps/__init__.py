"""The steps, a module each: check, driver and mpss (in `setup`), stage, collect, resolve, fetch and report."""
