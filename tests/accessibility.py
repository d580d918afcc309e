"""axe-core, on a page in both colour schemes."""

from support import ROOT

AXE = ROOT / "extension/node_modules/axe-core/axe.min.js"


async def serious_findings(page, context="document"):
    await page.evaluate(AXE.read_text() + ";0")
    found = []
    for scheme in ("dark", "light"):
        await page.emulate_media(color_scheme=scheme)
        for each in await page.evaluate(f"axe.run({context}).then((results) => results.violations)"):
            if each["impact"] in ("serious", "critical"):
                found += [(scheme, each["id"], node["html"]) for node in each["nodes"]]
    return found


async def expose_overlay(page):
    """axe cannot look into a closed shadow root, and the debugger can hand it over."""
    session = await page.context.new_cdp_session(page)
    document = await session.send("DOM.getDocument", {"depth": -1, "pierce": True})
    host = document["root"]["children"][-1]["children"][-1]
    found = await session.send("DOM.resolveNode", {"nodeId": host["shadowRoots"][0]["nodeId"]})
    expose = "function () { Object.defineProperty(window.overlay = this.host, 'shadowRoot', {value: this}) }"
    await session.send(
        "Runtime.callFunctionOn", {"objectId": found["object"]["objectId"], "functionDeclaration": expose}
    )
