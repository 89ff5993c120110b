"""Headless Chromium and Firefox, driven by Selenium."""
import json
import os
import socket
import subprocess
import time
import unittest
from pathlib import Path

from support import need


def chromium_flags(folder):
    return ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync",
            f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]


def import_webdriver():
    try:
        from selenium import webdriver
    except ImportError:
        raise unittest.SkipTest("selenium is not installed")
    return webdriver


def start_browser(folder):
    webdriver = import_webdriver()
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in [*chromium_flags(folder), "--window-size=1280,1000"]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(need("chromedriver"))
    return webdriver.Chrome(service=service, options=options)


class Marionette:
    """Passes Selenium's commands to Firefox in its own protocol, as Debian has no geckodriver."""

    COMMANDS = {"newSession": "NewSession", "get": "Navigate", "goBack": "Back",
                "w3cExecuteScript": "ExecuteScript", "w3cExecuteScriptAsync": "ExecuteAsyncScript",
                "findElement": "FindElement", "clickElement": "ElementClick",
                "sendKeysToElement": "ElementSendKeys", "getElementText": "GetElementText",
                "w3cGetActiveElement": "GetActiveElement", "actions": "PerformActions"}
    # Port 0 is any free one of the loopback address. Without DNS, Firefox calls no server.
    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
                   "dom.ipc.processPrelaunch.enabled": False}

    def __init__(self, folder):
        (folder / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                                for name, value in self.PREFERENCES.items()))
        self.process = subprocess.Popen(
            [need("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", folder],
            env={**os.environ, "HOME": str(folder)}, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL)
        port = folder / "MarionetteActivePort"
        deadline = time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError("Firefox did not start")
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()

    def receive(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        if command == "quit":
            return None
        message = json.dumps([0, 0, f"WebDriver:{self.COMMANDS[command]}",
                              {} if command == "newSession" else parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command}: {error['message']}")
        return {"value": result} if command == "newSession" else result

    def close(self):
        self.stream.close()
        self.process.terminate()
        self.process.wait()


def start_firefox(folder):
    return import_webdriver().Remote(Marionette(Path(folder)))
