"""Reading task files. Nothing here is run, so no address is ever opened."""

import contextlib
import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.envs.demonstrations import HELD_OUT_SEEDS
from backseat_backend.envs.task_files import load_tasks, read_tasks
from backseat_shared.errors import BackseatError

TASK, URL = "Find the café's “best” tea", "https://www.shop.test/"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tasks") / "tasks.txt"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_tasks(path, **options)

    return read


@pytest.mark.parametrize(
    ("content", "group"),
    [
        (json.dumps([{"task_id": "7", "confirmed_task": TASK, "website": URL, "level": "easy"}], indent=4), "easy"),
        (json.dumps({"web_name": "Shop", "id": "7", "ques": TASK, "web": URL}), "Shop"),
        (
            json.dumps(
                {"benchmark_name": "deepshop", "task_name": TASK, "website": URL, "definite_answer": "", "task_id": "7"}
                | {"difficulty": 3, "evaluator_reference": [{"id": 1}], "task_id_decomposed_from": None, "metadata": {}}
            ),
            "3",
        ),
        ("\ufeff\r\n" + json.dumps({"ID": 7, "Task": TASK, "URL": "www.shop.test/", "answer": None}) + "\r\n\r\n", ""),
        (f"id,task,url\n7,{TASK},{URL}", ""),
        (f"\ufeff ID , Task ,URL,\r\n\r\n,,,\r\n7, {TASK} , www.shop.test/ ,\r\n", ""),
        (f"sep=;\nMy tasks\nTask ID;Task;Start URL\n7;{TASK};{URL}\n".encode("cp1252"), ""),
        (f'"url"\t"task"\t"id"\r\n{URL}\t"{TASK}"\t7\r\n'.encode("utf-16"), ""),
    ],
)
def test_every_spelling_gives_the_same_task(read, content, group):
    (task,) = read(content)
    assert (task.id, task.sentence, task.url, task.answers, task.group) == ("7", TASK, URL, (), group)


def test_answers_stay_as_they_are_written(read):
    answers = ['"answer": 0', '"answer": 1.10', '"definite_answer": "tea"', '"answer": ["a", 2]', '"answer": false']
    tasks = read("\n".join(f'{{"task": "Go", "url": "shop.test", {answer}}}' for answer in answers))
    assert [task.answers for task in tasks] == [("0",), ("1.10",), ("tea",), ("a", "2"), ("false",)]


def test_rows_with_one_id_or_one_content_are_all_kept(read):
    tasks = read("id,task,url\na,Go,shop.test\na,Go,shop.test\na#2,Stay,shop.test\n,Go,shop.test\n")
    assert [(task.id, task.repeat) for task in tasks] == [("a", 0), ("a#2", 1), ("a#2#2", 0), ("4", 2)]


def test_a_rows_own_checker_outranks_the_common_one(read):
    tasks = read("task,url,checker\nGo,shop.test,own()\nGo,shop.test,\n", checker="common()")
    assert [task.checker for task in tasks] == ["own()", "common()"]


def test_an_unquoted_tsv_keeps_its_quotes(read):
    assert read('task\turl\n"Dune" by Herbert: find it\tshop.test\n')[0].sentence == '"Dune" by Herbert: find it'


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('task,url\n"Two\nlines",shop.test\n\n ,shop.test\nGo,\n', "line 5: it has no task.*\n.*line 6: it has no URL"),
        ('{"task": "Go", "url": "shop.test"}\n\n{"task": "Go"}\n', "line 3: it has no URL"),
        ('[\n{"task": "Go", "url": "shop.test"},\n{\n"url": "shop.test"}\n]', "line 3: it has no task"),
        ('{"task": "Go", "url": "shop.test"}\n{"task": "Go",\n{"task": 1}', "line 2: not valid JSON"),
        ('[{"task": "Go", "url": "shop.test"},\n', "not closed"),
        ('["Go"]', "line 1: a task must be a JSON object"),
        ('{"task": {"text": "Go"}, "url": "shop.test"}', "`task` must be text"),
        ('{"task":' + "[" * 100_000, "nested too deeply"),
        ("task,url\nGo,file:///tmp/a.html\n", "line 2: 'file.*not an http"),
        ("task,url\nGo,n/a\n", "line 2: 'n/a' is not an http"),
        ("task,url\nshop.test,Find it.\n", "line 2: 'Find it.' is not an http"),
        ("task,url\nBuy tea, milk,shop.test\n", "line 2: it has more cells"),
        ('task,url\n"Go,shop.test\nStay,shop.test\n', "line 2: unexpected end"),
        ("task,url,Task\nGo,shop.test,Stay\n", "same name"),
        (f"task,url\n{'a' * 4001},shop.test\n", "4001 characters"),
        ("Go,shop.test\n", "task,url"),
        ("task,url\n", "no tasks"),
        ("", "no tasks"),
        (b"PK\x03\x04", "workbook"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_with_its_line(read, content, problem):
    with pytest.raises(BackseatError, match=problem):
        read(content)


SENTENCES = st.text('ab é",;\t\n|[{', min_size=1).map(str.strip).filter(bool)


@given(st.lists(SENTENCES, min_size=1, max_size=3), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-16"]))
def test_whatever_a_csv_writer_wrote_is_read_back(read, sentences, delimiter, encoding):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("task", "url"), *((each, URL) for each in sentences)])
    assert [task.sentence for task in read(table.getvalue().encode(encoding))] == sentences


PIECES = [b"task,url\n", b'{"task":', b'"url":', b'"a.test"', b"\xff\xfe", b'"\\ud800"', *map(str.encode, '[]{},"\n\0')]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3)))
def test_any_bytes_give_tasks_or_a_clear_error(read, pieces):
    with contextlib.suppress(BackseatError):
        assert all(task.sentence.encode() and task.url for task in read(b"".join(pieces)))


def test_miniwob_is_a_source_with_seeds_that_training_never_uses():
    tasks = load_tasks("miniwob:click-button, enter-text", "", episodes=2, seed=0)
    assert [task.miniwob[0] for task in tasks] == ["click-button", "enter-text"] * 2
    assert {task.miniwob[1] for task in tasks} == {HELD_OUT_SEEDS, HELD_OUT_SEEDS + 1}
    with pytest.raises(BackseatError, match="Did you mean: click-button"):
        load_tasks("miniwob:click-buton", "", 1, 0)
