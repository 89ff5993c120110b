"""Scenarios that read a page in a browser. The tests of a class share one browser."""
import shutil
import tempfile
from urllib.parse import urlencode

from support import Scenario
from support.browser import start_browser
from support.stored import StoredRun

LEFT, RIGHT, DOWN, ENTER, ESCAPE = "\ue012", "\ue014", "\ue015", "\ue007", "\ue00c"

# Profiles are drawn once they are unpacked, and charts once they have been laid out.
SETTLE = """const done = arguments[0];
const later = (step) => requestAnimationFrame(() => requestAnimationFrame(step));
const check = () => (document.querySelector("[aria-busy]") ? later(check) : later(done));
later(check);"""


class PageScenario(Scenario):
    start = staticmethod(start_browser)

    @classmethod
    def setUpClass(cls):
        folder = tempfile.mkdtemp(prefix="profrun-browser-")
        cls.addClassCleanup(shutil.rmtree, folder, ignore_errors=True)
        cls.browser = cls.start(folder)
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        super().setUp()
        self.stored = StoredRun(self.dir / "run")
        self.visits = 0

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def settle(self):
        self.browser.execute_async_script(SETTLE)

    def visit(self, path, **route):
        """The query makes the browser load the file anew."""
        self.visits += 1
        self.browser.get(f"{(self.dir / path).as_uri()}?{self.visits}#{urlencode(route)}")
        self.settle()

    def open(self, **route):
        self.profrun("report", "run")
        self.visit("run/report.html", **route)

    def reload(self):
        self.browser.refresh()
        self.settle()

    def back(self):
        self.browser.back()
        self.settle()

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector="main"):
        return self.find(selector).text

    def click(self, text):
        path = f"//main//*[self::a or self::button][.='{text}']"
        self.browser.find_element("xpath", path).click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)
        self.settle()

    def each(self, selector, expression="node.textContent"):
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(node => {expression})",
            selector)

    def rows(self, within="main"):
        return self.each(f"{within} tbody tr", "node.innerText.trim().split(/\\s+/).join(' ')")

    def boxes(self, selector=".flame div"):
        return self.each(selector, "`${node.ariaLabel} ${Math.round(100 * node.offsetWidth / "
                                   "node.parentNode.offsetWidth)}`")

    def in_view(self, selector):
        return all(0 <= top and bottom <= height for top, bottom, height in self.each(
            selector, "[node.getBoundingClientRect().top, node.getBoundingClientRect().bottom, "
                      "innerHeight]"))

    def resize(self, width, height=700):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})

    def place(self, selector, across, down):
        """A point of the window: a share of the element's width, and pixels below its top."""
        box = self.each(selector, "(node.scrollIntoView({block: 'nearest'}), "
                                  "node.getBoundingClientRect().toJSON())")[0]
        return {"x": round(box["left"] + across * box["width"]), "y": round(box["top"] + down)}

    def act(self, *sources):
        self.browser.execute("actions", {"actions": list(sources)})
        self.settle()

    def drag(self, kind, *paths):
        """Each path is the places of one finger, or of the mouse. A single place is a tap."""
        self.act(*({"type": "pointer", "id": f"{kind}{number}", "parameters": {"pointerType": kind},
                    "actions": [{"type": "pointerMove", **first},
                                {"type": "pointerDown", "button": 0},
                                *({"type": "pointerMove", **place} for place in rest),
                                {"type": "pointerUp", "button": 0}]}
                   for number, (first, *rest) in enumerate(paths)))
