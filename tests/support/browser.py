"""A signed-in browser session, with helpers for the movie page."""

import io
import time

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.support.numbered import read_frame_number

TIMEOUT_S = 30

expect.set_options(timeout=TIMEOUT_S * 1000)


class BrowserSession:
    def __init__(self, page, base_url):
        self.page, self.base_url = page, base_url

    def open_path(self, path):
        self.page.goto(self.base_url + path)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def wait_until(self, get_actual, expected):
        deadline = time.monotonic() + TIMEOUT_S
        while (actual := get_actual()) != expected and time.monotonic() < deadline:
            self.page.wait_for_timeout(30)
        assert actual == expected, self.page.locator("#fault p").text_content()

    def wait_for_video(self, condition):
        """Wait until the JavaScript `condition` is true. In it, `v` is the <video> element."""
        self.wait_until(lambda: self.page.locator("video").evaluate(f"v => {condition}"), True)

    def expect_frame(self, timecode, number):
        """Assert that the paused player shows `timecode`, and the frame that encodes `number`."""
        expect(self.page.get_by_label("Timecode", exact=True)).to_have_value(timecode)
        self.wait_for_video("v.paused && !v.seeking && v.readyState >= 2")
        self.wait_until(self._read_displayed_frame_number, number)

    def _read_displayed_frame_number(self):
        screenshot = Image.open(io.BytesIO(self.page.locator("video").screenshot())).convert("L")
        margin = round((screenshot.width - screenshot.height * 16 / 9) / 2)
        return read_frame_number(np.asarray(screenshot)[:, margin:-margin])

    def expect_toast(self, text):
        expect(self.page.locator("#toast")).to_contain_text(text)

    def expect_scene_states(self, *states):
        expect(self.page.locator("#scenes .badge")).to_have_text(list(states))

    def press_verdict_key(self, key):
        """Press `key` once the page's guard against repeated verdicts has expired."""
        self.page.wait_for_timeout(450)
        self.press(key)
