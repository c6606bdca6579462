"""The console in Chromium, as a user has it."""

import base64
import os
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support import ROOT
from support.services import PATIENCE, program

_AXE = ROOT / "node_modules/axe-core/axe.min.js"
_DROP = """(zone, [files, kind]) => {
  const data = new DataTransfer();
  for (const [name, bytes] of files) data.items.add(new File([Uint8Array.fromBase64(bytes)], name));
  const options = { dataTransfer: data, clipboardData: data, bubbles: true, cancelable: true };
  zone.dispatchEvent(kind === "drop" ? new DragEvent(kind, options) : new ClipboardEvent(kind, options));
}"""


@contextmanager
def chromium(webcam):
    """Its webcam plays the Motion JPEG file `webcam`. While it is open, this thread can run no event loop."""
    flags = [
        *("--disable-gpu", "--disable-background-networking", "--no-proxy-server"),
        *("--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={webcam}"),
    ]
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM") or program("chromium"), args=flags
        )


class Console:
    """One tab. It keeps what the page asks for, and what goes wrong in it."""

    def __init__(self, context, url):
        context.set_default_timeout(1000 * PATIENCE)
        self.url, self.page, self.requests, self.faults = url, context.new_page(), [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("websocket", lambda socket: self.requests.append(socket.url.replace("ws", "http", 1)))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", lambda said: "Policy" in said.text and self.faults.append(said.text))

    def check(self):
        assert self.faults == []
        assert [url for url in self.requests if not url.startswith((self.url, "data:", "blob:"))] == []

    @property
    def top(self):
        """The dialog in front, or else the screen."""
        return self.page.locator("main, dialog[open]").last

    def go(self, screen, view=None):
        self.page.get_by_role("navigation", name="Screens").get_by_role("link", name=screen).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(screen)
        if view:
            self.top.get_by_role("link", name=view).click()
            expect(self.top.get_by_role("link", name=view)).to_have_attribute("aria-current", "page")

    def button(self, name, exact=True):
        return self.top.get_by_role("button", name=name, exact=exact).first

    def click(self, name, exact=True):
        self.button(name, exact).click()

    def fill(self, label, text):
        self.top.get_by_label(label, exact=True).fill(text)

    def choose(self, button, files):
        with self.page.expect_file_chooser() as chooser:
            self.click(button)
        chooser.value.set_files(files)

    def send(self, kind, zone, *paths):
        """`kind` is "drop" or "paste"."""
        files = [(path.name, base64.b64encode(path.read_bytes()).decode()) for path in paths]
        zone.evaluate(_DROP, [files, kind])

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def lacks(self, text):
        expect(self.page.get_by_text(text)).to_have_count(0)

    def dialogs(self, count):
        expect(self.page.locator("dialog")).to_have_count(count)

    def check_accessible(self):
        """And that nothing reaches past the window's side."""
        if not self.page.evaluate("'axe' in window"):
            assert _AXE.exists(), "axe-core is not installed; `make test-all` installs it."
            self.page.evaluate(_AXE.read_text())
        expect(self.page.locator(".stale")).to_have_count(0)
        found = self.page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })")["violations"]
        assert [
            (rule["id"], node["html"], node["failureSummary"]) for rule in found for node in rule["nodes"]
        ] == []
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.page.viewport_size["width"]
