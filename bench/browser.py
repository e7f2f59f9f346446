"""Headless Chromium and Firefox under Selenium, for pages on disk."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Optional

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    HAS_SELENIUM = True
except ImportError:
    HAS_SELENIUM = False

WIDTH, HEIGHT = 1280, 900
START_TIMEOUT_S = 120


def open_chromium() -> Optional[Any]:
    """A Selenium driver, or None if Chromium, its driver or Selenium is not installed."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (HAS_SELENIUM and browser and driver):
        return None
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    # Chromium's sandbox refuses to start as root, and no host name needs to resolve.
    for flag in ("--headless", "--disable-dev-shm-usage", "--disable-gpu",
                 f"--window-size={WIDTH},{HEIGHT}", "--host-resolver-rules=MAP * ~NOTFOUND",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(driver), options=options)


class Marionette:
    """Stands in for geckodriver, which Debian lacks.

    Firefox's own Marionette protocol has WebDriver's commands under other names. A message is its
    length, a colon and a JSON array.
    """

    COMMANDS = {
        "newSession": "NewSession", "get": "Navigate", "refresh": "Refresh", "goBack": "Back",
        "getCurrentUrl": "GetCurrentURL", "w3cExecuteScript": "ExecuteScript",
        "w3cExecuteScriptAsync": "ExecuteAsyncScript", "findElements": "FindElements",
        "clickElement": "ElementClick", "getElementRect": "GetElementRect",
        "actions": "PerformActions", "setWindowRect": "SetWindowRect",
        "screenshot": "TakeScreenshot",
    }
    # Firefox chooses a free port, and writes its number into the profile. No host name resolves.
    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}

    def __init__(self, firefox: str) -> None:
        self.profile = Path(tempfile.mkdtemp(prefix="unskid-firefox-"))
        (self.profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        self.process = subprocess.Popen(
            [firefox, "--headless", "--marionette", "--no-remote", "--profile", self.profile],
            env={**os.environ, "HOME": str(self.profile)},
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def connect(self) -> bool:
        port, deadline = self.profile / "MarionetteActivePort", time.monotonic() + START_TIMEOUT_S
        while not (port.exists() and port.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                return False
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
            self.stream = connection.makefile("rwb")
        return bool(self.receive())

    def receive(self) -> Any:
        length = b""
        while (byte := self.stream.read(1)).isdigit():
            length += byte
        return json.loads(self.stream.read(int(length)))

    def execute(self, command: str, parameters: dict[str, Any]) -> dict[str, Any]:
        if command == "quit":
            return {"value": None}
        message = json.dumps([0, 0, f"WebDriver:{self.COMMANDS[command]}",
                              {} if command == "newSession" else parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"Firefox: {error['message']}")
        return result if isinstance(result, dict) and "value" in result else {"value": result}

    def close(self) -> None:
        self.stream.close()
        self.stop()

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.profile, ignore_errors=True)


def open_firefox() -> Optional[Any]:
    """A Selenium driver, or None if Firefox or Selenium is not installed or does not start."""
    firefox = shutil.which("firefox-esr")
    if not (HAS_SELENIUM and firefox and (marionette := Marionette(firefox)).connect()):
        return None
    browser = webdriver.Remote(marionette, options=webdriver.FirefoxOptions())
    browser.set_window_size(WIDTH, HEIGHT)
    return browser
