import pytest

from backseat_backend.safety.guard import Guard, site_of
from backseat_shared.prompt.compact import parse_call
from support import element, observation

PAGE = observation(element("Away", "link", href="https://other.test/"))


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("HTTPS://WWW.Shop.test:443/a", "shop.test"),
        ("http://shop.test:8000", "shop.test:8000"),
        ("http://[::1]:8000/", "[::1]:8000"),
        ("http://shop.test@other.test/", "other.test"),
        ("http://other.test\\@shop.test/", "other.test"),
        ("http://shop.test:port/", None),
        ("javascript:alert(1)", None),
        ("chrome://settings", None),
    ],
)
def test_site_of(url, site):
    assert site_of(url) == site


@pytest.mark.parametrize(
    ("call", "refused"),
    [
        ('goto_url("https://shop.test/cart")', False),
        ('goto_url("https://shop.test.other.test/")', True),
        ('click("Away")', True),
        ("click(point_2d=[50, 10])", True),
        ("click(point_2d=[500, 500])", False),
    ],
)
def test_unattended_steps_stay_on_their_site(call, refused):
    assert bool(Guard.unattended("http://shop.test").refusal(parse_call(call), PAGE)) == refused
    assert Guard().refusal(parse_call(call), PAGE) is None


def test_on_another_site_the_agent_may_only_leave():
    guard = Guard.unattended("http://home.test")
    assert "shop.test" in guard.refusal(parse_call('press_keys("Enter")'), PAGE)
    assert guard.refusal(parse_call("go_back()"), PAGE) is None
