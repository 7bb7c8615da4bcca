"""A WSGI application for testing the web worker without Django. It says how many bytes it was sent.

`/hold/NAME/SECONDS` is held until `/news/NAME`. `/watched` names the holds that the worker last asked about.
"""

from casekeep.operations import held_replies, web_worker

web_worker.MAX_STALL_SECONDS = 0.5
web_worker.NEWS_SECONDS = 0.02

news, watched = set(), []


def with_news(names):
    watched[:] = sorted(names)
    if "faulty" in names:
        raise OSError
    return news.intersection(names)


def application(environ, start_response):
    status, size = "200 OK", len(environ["QUERY_STRING"])
    if int(environ.get("CONTENT_LENGTH") or 0) > 1 << 20:
        status = "413 Content Too Large"
    else:
        size += len(environ["wsgi.input"].read())
    text = str(size)
    match environ["PATH_INFO"].split("/")[1:]:
        case ["hold", text, seconds]:
            held_replies.hold(environ, float(seconds), text, with_news)
        case ["news", name]:
            news.add(name)
        case ["watched"]:
            text = " ".join(watched)
    start_response(status, [("Content-Length", str(len(text)))])
    return [text.encode()]
