"""Passwords and tokens in a real browser's addresses."""

from backseat_backend.server.access import extension_manifest
from pages import MAGENTA, painted, put, run
from support import files_holding


async def test_no_password_or_token_in_an_address_is_stored_or_shown_to_the_model(rig):
    echo = "<p style='color:#f0f;font:bold 30px monospace' id=echo></p>"
    put(rig.site, "/in", f"{echo}<script>$('#echo').append(location.hash.slice(10)); document.title = ''</script>")
    with_user = rig.site.origin.replace("://", "://ann:heron1pass@")
    onward = f"{with_user}/in?title=Main_Page&x=he@ron%202+word#id_token=heron5token"
    body = f"""<input type=password aria-label=Word value="he@ron 2 word">
        <a href="{with_user}/in?id=start&sectok=heron3token">{with_user}/?api_key=heron4key</a>
        <button onclick="location = '{onward}'">Go</button>"""
    first, last = await run(rig, body, 'click("Go")')
    assert [each.href for each in first.observation.elements if each.href] == [
        f"{rig.site.origin}/in?id=start&sectok=•••"
    ]
    assert last.observation.url == f"{rig.site.origin}/in?title=Main_Page&x=•••#id_token=•••"
    assert last.observation.text == "•••" and not painted(rig.policy.contexts[1].screenshot, MAGENTA).any()
    assert "heron" not in repr(rig.policy.contexts) and "he@ron" not in repr(rig.policy.contexts)
    assert files_holding(rig.store.home, "heron") == []


def test_only_a_chrome_that_can_hide_the_token_from_content_scripts_takes_the_extension():
    assert int(extension_manifest()["minimum_chrome_version"]) >= 140  # `storage.local.setAccessLevel`
