from retention.models import Mention
from retention.queries import discovery

PAT, SAM = "email:pat@example.com", "email:sam@example.com"


def test_mentions_are_found_and_matched_with_tags_from_either_side_of_a_rotation(world, keys):
    before, after = world.open(subjects=[PAT]), world.open()
    after.record("Ask sam@example.com or help@example.com.")
    world.run("discovery")
    Mention.objects.filter(key=discovery.keys_of("email:help@example.com")[0]).update(ignored=True)
    keys.rotate()
    assert discovery.mentioning([SAM]).count() == 1

    before.record("Ask pat@example.com.")
    world.agent.post(f"{after.path}/subjects", subjects=[SAM])
    world.run("discovery")
    assert world.privacy.get("/discoveries")["results"] == []
    assert set(Mention.objects.values_list("site_key", flat=True)) == {discovery.site_key()}
