"""Opens files in speedscope as its command does, and saves what it understood of each FILE as FILE.saved.

A process of its own, since the report's tests keep Playwright running in theirs.
"""

import base64
import json
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

chromium, speedscope, *files = sys.argv[1:]
application = Path(speedscope).resolve().parents[1] / "dist" / "release" / "index.html"
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
    for file in map(Path, files):
        loader = file.with_name(f"{file.name}.js")
        arguments = json.dumps([file.name, base64.b64encode(file.read_bytes()).decode()])
        loader.write_text(f"speedscope.loadFileFromBase64(...{arguments})")
        page = browser.new_page()
        page.goto(f"{application.as_uri()}#localProfilePath={loader.as_uri().removeprefix('file:///')}")
        with page.expect_download() as download:
            page.get_by_text("Export").click()
        download.value.save_as(f"{file}.saved")
        page.close()
