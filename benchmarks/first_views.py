"""Every staff page at both sizes. No page's figures are cached, so each view is a first view."""

import json
import random
import time
from statistics import median

# Every page gets a few rounds. The worst then gets more, until the worst is one that has had them.
ROUNDS, ROUNDS_FOR_WORST = 3, 15
# Its days begin on the half hour, which costs the metrics most.
ZONE = "Asia/Kolkata"


def measure(sites):
    """Seconds for each page at each size."""
    paths = {size: json.loads(site.call("staff_pages", "print_paths")) for size, site in sites.items()}
    people = {page: person for page, path in paths["small"].items() if (person := _who_opens(sites["small"], path))}
    samples, rng = {page: {size: [] for size in sites} for page in people}, random.Random(1)
    for site in sites.values():
        site.browsers["manager"].cookies["timezone"] = ZONE

    def take(page):
        for size in rng.sample(list(sites), len(sites)):
            began = time.perf_counter()
            response = sites[size].browsers[people[page]].get(paths[size][page])
            samples[page][size].append(time.perf_counter() - began)
            assert response.status_code == 200, (page, size, response.status_code)

    def ratio(page):
        return median(samples[page]["large"]) / median(samples[page]["small"])

    for _ in range(ROUNDS):
        for page in people:
            take(page)
    while len(samples[worst := max(people, key=ratio)]["large"]) < ROUNDS_FOR_WORST:
        take(worst)
    return {page: samples[page] for page in sorted(people, key=ratio, reverse=True)}


def _who_opens(site, path):
    """None for a redirect, a download, a fragment, or an address that only takes a form."""
    for person, browser in site.browsers.items():
        response = browser.get(path)
        if response.status_code == 200:
            is_page = (
                "attachment" not in response.headers.get("Content-Disposition", "") and "<html" in response.text[:200]
            )
            return person if is_page else None
        if response.status_code == 405:
            break
    return None
