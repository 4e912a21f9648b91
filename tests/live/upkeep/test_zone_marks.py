from upkept import walkway


def test_a_zones_event_that_is_marked_normal_teaches_the_model_nothing(site):
    running = walkway(incident="runner")
    event_id = site.event(running)
    site.store.database.write("UPDATE events SET zone = 'path'")
    site.mark(event_id, "normal")
    assert site.alerts(running)
    assert site.manager._job().marked == ()
