"""Ubuntu's two limits on a browser: its own Chromium is a snap, and AppArmor stops the sandbox of any other."""

import shlex
from pathlib import Path

_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_SCRIPT_BYTES = 2**14


def is_snap(program: str) -> bool:
    """Tells a snap, or the script that starts one. A snap can neither read our extension nor write our profile."""
    path = Path(program)
    if path.resolve().name == "snap" or path.is_relative_to("/snap"):
        return True
    return path.stat().st_size < _SCRIPT_BYTES and b"/snap/bin/" in path.read_bytes()


def sandbox_advice(program: str) -> str:
    """Says how to give Chromium its sandbox. We never start it without, since the user signs in there."""
    own = "or pair your own Chrome: `backseat up --no-browser`."
    if not (_RESTRICTION.exists() and _RESTRICTION.read_text().strip() == "1"):
        return f"This system does not let {program} start its sandbox. Allow user namespaces, {own}"
    rule = f'abi <abi/4.0>, profile backseat-chromium "{Path(program).resolve()}" flags=(unconfined) {{ userns, }}'
    target = "/etc/apparmor.d/backseat-chromium"
    command = f"echo {shlex.quote(rule)} | sudo tee {target} && sudo apparmor_parser -r {target}"
    return f"AppArmor does not let Chromium start its sandbox. Allow that with this command, {own}\n{command}"
