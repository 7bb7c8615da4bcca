from django.urls import reverse

from tests.support.pages import PASSWORD, PHONE, scrolls_sideways, sign_in


def test_the_longest_key_scrolls_no_page_sideways(world, page, live_server):
    key = "k" * 200
    world.add_person("looker", password=PASSWORD)
    case = world.open(key)
    attempt = case.sent("no_response", key)
    sign_in(page, live_server.url, "looker")
    page.set_viewport_size(PHONE)
    routes = {name: [case.id] for name in ("case", "case-timeline", "case-file")}
    routes |= {"reconcile": [attempt["id"]], "review-proposal": [attempt["proposal"]], "inbox": [], "workbench": []}
    wide = []
    for route, args in routes.items():
        page.goto(live_server.url + reverse(route, args=args))
        if scrolls_sideways(page):
            wide.append(route)
    assert wide == []
