"""Headless Chromium, driven by Selenium."""
import os
import unittest

from support import need


def chromium_flags(folder):
    return ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync",
            f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]


def start_browser(folder):
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        raise unittest.SkipTest("selenium is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in [*chromium_flags(folder), "--window-size=1280,1000"]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(need("chromedriver")), options=options)
