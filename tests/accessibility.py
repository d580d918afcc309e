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
