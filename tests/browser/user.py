"""Someone at a browser, who finds things by what they say and fails the test on any console error."""

import itertools
import math
import os
import re
import time
from pathlib import Path

from playwright.sync_api import expect

from tests.daemons import eventually

# These limits only end a hang. On busy cores a diagnosis takes minutes.
PATIENCE_MS = 60_000
JOB_MS = 400_000
# The pages drop a second tap that comes this soon after the first, and within 30 px of it.
# The margin is for a button that a notice moves between being measured and being pressed.
DOUBLE_TAP_S, DOUBLE_TAP_PX = 0.5, 30 + 60
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True},
    # Playwright cannot make a stock Firefox emulate touch.
    "narrow": {"viewport": {"width": 390, "height": 780}},
}
expect.set_options(timeout=PATIENCE_MS)


class User:
    def __init__(self, browser, url, screen="desktop", **options):
        self.url, self.screen = url, screen
        self.context = browser.new_context(**{"locale": "en-GB", **SCREENS[screen], **options})
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.complaints, self._excused = [], []
        self._pressed_at, self._pressed_pixel = -math.inf, (0, 0)
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.complaints.append(f"{error}\n{error.stack}"))
        self.page.on("request", self._stays_at_home)

    def _logged(self, line):
        # An earlier test's predictions may still be running. The page then waits and asks again.
        is_busy = "status of 429" in line.text and line.location["url"].endswith("/prediction")
        if line.type == "error" and not is_busy:
            self.complaints.append(line.text)

    def _stays_at_home(self, request):
        if not request.url.startswith((f"{self.url}/", "data:", "blob:")):
            self.complaints.append(f"a request to {request.url}")

    def expects_refusal(self, why):
        """Chromium itself logs each failed request as an error, such as one with status 422."""
        self._excused.append(f"Failed to load resource: .*{why}")

    def expects_problem(self, message):
        """Firefox logs a Problem that an action throws, although the page handles it and shows a toast."""
        self._excused.append(re.escape(message))

    @property
    def errors(self):
        return [
            line for line in self.complaints if not any(re.match(excuse, line) for excuse in self._excused)
        ]

    def sign_in(self, token, place=""):
        self.page.goto(f"{self.url}/#token={token}")
        expect(self.page.locator("h1, .empty h3").first).to_be_visible()
        if place:
            self.page.goto(f"{self.url}/#/{place}")
        return self

    def open(self, title):
        if self.screen != "desktop":
            self.press("Menu")
        self._act(self.page.get_by_role("navigation").get_by_role("link", name=title))
        expect(self.page).to_have_title(re.compile(f"^{title} "))
        expect(self.page.locator(".skeleton")).to_have_count(0)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def button(self, name, within=None):
        """With `name` in full, or a pattern. Behind an open dialog, nothing can be pressed."""
        scope = within or self.page.locator("dialog[open], body:not(:has(dialog[open]))")
        found = (scope.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
        return next(found).or_(next(found)).and_(self.page.locator(":not([aria-busy], nav *)"))

    def press(self, name, within=None):
        self._act(self.button(name, within).first)

    def double_click(self, name):
        """Slowly enough that the server may have answered the first click."""
        self.button(name).first.dblclick(delay=120)

    def _act(self, element):
        box = element.bounding_box()
        pixel = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) if box else self._pressed_pixel
        is_in_view = 0 < pixel[1] < self.page.viewport_size["height"]
        if not is_in_view or math.dist(pixel, self._pressed_pixel) < DOUBLE_TAP_PX:
            time.sleep(max(0, self._pressed_at + DOUBLE_TAP_S - time.monotonic()))
        (element.tap if self.screen == "phone" else element.click)()
        self._pressed_at, self._pressed_pixel = time.monotonic(), pixel

    def answer(self, confirm, **fields):
        """Fill in the open dialog, by its fields' names, confirm it, and wait for it to go."""
        title = self.dialog.get_attribute("aria-label")
        self.fill(**fields)
        self.press(confirm, self.dialog)
        expect(
            self.page.get_by_role("dialog", name=title, exact=True).filter(
                has=self.page.get_by_role("button", name=confirm, exact=True)
            )
        ).to_have_count(0)

    def fill(self, **fields):
        for name, value in fields.items():
            field = self.page.locator(f"[name={name}]")
            is_list = field.evaluate("field => field.tagName") == "SELECT"
            (field.select_option if is_list else field.fill)(str(value))

    def upload(self, name, content, media_type):
        self.page.locator("input[type=file]:not([aria-busy])").set_input_files(
            {"name": name, "mimeType": media_type, "buffer": content}
        )

    def download(self, name, within=None):
        # Playwright misses a stock Firefox's downloads, so they are looked for on disk.
        if folder := getattr(self.context.browser, "downloads", None):
            earlier = set(folder.glob("*.csv"))
            self.press(name, within)
            (file,) = eventually(lambda: set(folder.glob("*.csv")) - earlier)
            return eventually(lambda: file.read_text("utf-8-sig"))
        with self.page.expect_download() as saved:
            self.press(name, within)
        return Path(saved.value.path()).read_text("utf-8-sig")

    def sees(self, text, **options):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible(**options)

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def stage(self, label="Floor plan"):
        return self.page.get_by_role("application", name=label)

    def pixels(self, points, label="Floor plan"):
        """Where points of a stage are in the window."""
        stage = self.stage(label)
        stage.scroll_into_view_if_needed()
        self.settle()
        left, top, across, down = map(float, stage.get_attribute("data-view").split())
        box = stage.bounding_box()
        return [(box["x"] + left + x * across, box["y"] + top + y * down) for x, y in points]

    def settle(self):
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def tap(self, *points):
        for point in points:
            (self.page.touchscreen.tap if self.screen == "phone" else self.page.mouse.click)(
                *self.pixels([point])[0]
            )

    def drag(self, *points, label="Floor plan"):
        pixels = self.pixels(points, label)
        if self.screen == "phone":
            return self.touch(pixels)
        self.page.mouse.move(*pixels[0])
        self.page.mouse.down()
        for pixel in pixels[1:]:
            self.page.mouse.move(*pixel, steps=2)
        self.page.mouse.up()
        return None

    def touch(self, *fingers):
        """Each finger is a list of pixels to pass through. They rest before lifting, so nothing is flung."""
        session = self.context.new_cdp_session(self.page)
        kinds = itertools.chain(["touchStart"], itertools.repeat("touchMove"))
        for kind, places in zip(kinds, zip(*fingers, strict=True), strict=False):
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(places)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            self.settle()
        self.page.wait_for_timeout(150)
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        session.detach()

    def picture(self, name):
        """For a person to look at, if SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.settle()
            self.screenshot(Path(folder, f"{self.screen}-{name}.png"))

    def screenshot(self, path):
        # Playwright hides the caret with an inline style, which Firefox refuses under the pages' policy.
        self.page.screenshot(path=path, caret="initial")
