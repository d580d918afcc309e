"""Fields, editors and drop-down lists end with the value that a person would get."""

import pytest

from backseat_shared.prompt.compact import quote
from pages import attended, find, hits, meanwhile, names, run

EDITOR = "<div id=editor contenteditable role=textbox aria-label=Body style='white-space:pre-wrap'>{}</div>"
OLD = "<p>Old <b>first</b></p><p>Old second</p>"

# As select libraries do it: the options come late, into a list at the end of the body, and go on blur.
COMBOBOX = """<input type=hidden id=chosen onchange="hit(this.value)"><script>
const box = $('[role=combobox]'), all = ['Equatorial Guinea', 'Guinea-Bissau',
  ...Array.from({length: 20}, (_, n) => `Island ${n}`), 'Guinea', 'Peru'];
let timer;
function shut() { clearTimeout(timer); $('#menu')?.remove(); box.ariaExpanded = false }
function load() {
  shut();
  box.ariaExpanded = true;
  document.body.insertAdjacentHTML('beforeend',
    '<ul id=menu role=listbox style="position:absolute;top:40px;max-height:150px;overflow:auto">Loading</ul>');
  menu.onmousedown = (event) => event.preventDefault();
  menu.onclick = ({target}) => {
    if (target.role != 'option') return;
    chosen.value = box[box.matches('input') ? 'value' : 'textContent'] = target.textContent;
    chosen.dispatchEvent(new Event('change'));
    shut();
  };
  timer = setTimeout(() => menu.innerHTML = all.filter((name) => name.includes(box.value ?? ''))
    .map((name) => `<li role=option>${name}</li>`).join(''), 600);
}
box.onmousedown = box.oninput = load;
box.onblur = shut;
addEventListener('blur', shut);
</script>"""
ROLE = "role=combobox aria-label=Country aria-expanded=false aria-controls=menu"
EDITABLE = f"<input {ROLE} value=Peru>{COMBOBOX}"
FIXED = f"<div {ROLE} tabindex=0 style='width:200px'>Peru</div>{COMBOBOX}"


async def test_04_reacts_state_holds_exactly_the_new_text(rig, app):
    turn, _ = await run(
        rig,
        f"<div id=root></div>{app('react')}",
        'write("Name", "Ann Lee")\nwrite("Note", "one\\ntwo")\nwrite("City", "")\nwrite("Code", "ab1")\n'
        'write("Count", "-1.5")\nselect("Size", "M")\nwrite("Day", "2025-03-14")\nwrite("Volume", "70")',
    )
    assert await rig.page.evaluate("state") == {
        **{"Name": "Ann Lee", "Note": "one\ntwo", "City": "", "Code": "AB1"},
        **{"Count": "-1.5", "Size": "M", "Day": "2025-03-14", "Volume": "70"},
    }
    assert 'holds "AB1"' in turn.feedback[3]


@pytest.mark.parametrize("kind", ["plain", "frame", "lexical", "prosemirror"])
async def test_05_an_editor_holds_exactly_the_new_text(rig, app, kind):
    if kind == "plain":
        body = f"{EDITOR.format(OLD)}<script>content = () => editor.innerText</script>"
    elif kind == "frame":
        body = f"""<iframe srcdoc="<body contenteditable aria-label=Body>{OLD}"></iframe>
            <script>content = () => frames[0].document.body.innerText</script>"""
    else:
        body = EDITOR.format("") + app(kind)
    note = "hit(content().split('\\n').filter(Boolean))"
    texts = ["Hello there", "Él said 日本 🙂\nsecond line", "", "a"]
    writes = [meanwhile(rig, note, f'write("Body", {quote(text)})') for text in texts]
    turns = await run(rig, body, *writes, meanwhile(rig, note, "done()"))
    assert await hits(rig) == [["Old first", "Old second"], *(text.splitlines() for text in texts)]
    assert 'holds "Hello there"' in turns[0].feedback[0]
    assert names(turns[0].observation) == ["Body"]


async def test_06_any_script_and_a_line_break_arrive_and_send_nothing(rig):
    text = "Crème e\u0301 ß 日本語 한글 שלום 👩‍👩‍👧 <b>&amp;"
    lines = f"{text}\n\n\tindented "
    turn, _ = await run(
        rig,
        """<input aria-label=Title value=old onchange="hit('changed')"><textarea aria-label=Chat
        onkeydown="if (event.key == 'Enter' && !event.shiftKey) { event.preventDefault(); hit('sent') }">old</textarea>
        <input id=search aria-label=Search onkeyup="window.query = this.value">""",
        f'write("Title", {quote(text)})\nwrite("Chat", {quote(lines)})\nwrite("Search", "tea")',
    )
    state = await rig.page.evaluate("[$('input').value, $('textarea').value, window.query, hits]")
    assert state == [text, lines, "tea", ["changed"]]
    assert text in turn.feedback[0]


MASKS = """<input id=tel type=tel aria-label=Phone value=2125550000><input id=sum aria-label=Amount value=99>
<input id=keyed aria-label=Expiry><script>
keyed.onkeypress = (event) => {
  event.preventDefault();
  if (/\\d/.test(event.key)) keyed.value += (keyed.value.length == 2 ? '/' : '') + event.key;
};
keyed.oninput = () => keyed.value = '';
</script>"""


async def test_06_masked_fields_get_what_typing_gives_and_feedback_quotes_it(rig, app):
    first, second, _ = await run(
        rig,
        MASKS + app("mask"),
        'write("Phone", "4155550123")\nwrite("Amount", "1234567.5")\nwrite("Expiry", "0327")',
        'write("Phone", "(650) 555-0199")',
    )
    state = await rig.page.evaluate("[phone.unmaskedValue, amount.typedValue, keyed.value]")
    assert state == ["6505550199", 1234567.5, "03/27"]
    for feedback, value in zip(first.feedback, ["(415) 555-0123", "1,234,567.5", "03/27"], strict=True):
        assert f'holds "{value}"' in feedback
    assert 'holds "(650) 555-0199"' in second.feedback[0]


async def test_06_dates_and_times_are_set_and_a_bad_one_is_not_claimed(rig):
    values = {"date": "2025-03-14", "time": "17:05", "month": "2025-11", "datetime-local": "2025-03-14T09:30"}
    fields = "".join(f"<input type={kind} aria-label={kind} onchange='hit(this.type)'>" for kind in values)
    good, bad, locked, _ = await run(
        rig,
        f"{fields}<input type=date aria-label=Until><input aria-label=Locked readonly value=kept>",
        "\n".join(f'write("{kind}", "{value}")' for kind, value in values.items()),
        *('write("Until", "soon")', 'write("Locked", "new")'),
    )
    held = await rig.page.evaluate("[...document.querySelectorAll('input')].map((field) => field.value)")
    assert held == [*values.values(), "", "kept"]
    assert set(await hits(rig)) == set(values)
    assert 'holds "2025-03-14"' in good.feedback[0]
    assert 'holds "soon"' not in bad.feedback[0] and 'holds "new"' not in locked.feedback[0]


async def test_06_text_runs_on_through_boxes_that_pass_the_focus(rig):
    boxes = "".join(
        f"<input aria-label='Part {n}' maxlength=2 oninput='this.value.length == 2 && this.nextSibling?.focus()'>"
        for n in range(3)
    )
    await run(rig, f"<p>{boxes}</p>", 'write("Part 0", "AB12CD")')
    assert await rig.page.evaluate("[...$('p').children].map((box) => box.value)") == ["AB", "12", "CD"]


async def test_07_a_native_option_is_chosen_and_change_fires_once(rig):
    turn, missing, disabled, _ = await run(
        rig,
        """<body onchange="hit(event.target.value)"><select aria-label=Country><option value=no>None
        <optgroup label=Africa><option value=gw>Guinea-Bissau<option value=gn> Guinea </optgroup>
        <option disabled>Closed</select><select aria-label=Day size=3><option>Mon<option>Tue</select>
        <span style="position:relative">Sorted by date<select aria-label=Sort
        style="position:absolute;inset:0;opacity:0"><option>Date<option>Price</select></span>""",
        'select("Country", "Guinea")\nselect("Day", "Tue")\nselect("Sort", "Price")',
        *('select("Country", "Atlantis")', 'select("Country", "Closed")'),
    )
    assert await hits(rig) == ["gn", "Tue", "Price"]
    assert find(turn.next_observation, "Country").value == "Guinea"
    assert missing.feedback[0].startswith("failed") and disabled.feedback[0].startswith("failed")


@pytest.mark.parametrize("body", [EDITABLE, FIXED], ids=["editable", "fixed"])
async def test_07_select_takes_the_exact_option_of_a_late_loading_combobox(rig, body):
    _, missing, _ = await run(rig, body, 'select("Country", "Guinea")', 'select("Country", "Atlantis")')
    assert await hits(rig) == ["Guinea"]
    assert missing.feedback[0].startswith("failed")


async def test_07_late_suggestions_are_in_the_observation_after_typing(rig):
    _, pick, _ = await run(rig, EDITABLE, 'write("Country", "Guin")', 'click("Guinea")')
    assert {"Equatorial Guinea", "Guinea-Bissau", "Guinea"} <= set(names(pick.observation))
    assert await hits(rig) == ["Guinea"]


async def test_07_a_combobox_stays_open_while_the_user_allows_each_click(rig):
    async with attended(rig, FIXED, 'click("Country")', 'click("Guinea-Bissau")'):
        for name in ("Country", "Guinea-Bissau"):
            await rig.user.sees(f"Click “{name}”")
            await rig.user.press("Allow")
        await rig.finish()
    assert await hits(rig) == ["Guinea-Bissau"]
