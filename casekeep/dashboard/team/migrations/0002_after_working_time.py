from django.db import migrations

# Shifts are laid out on the zone's own clocks and measured in real time, so one that spans a change of the clocks is
# an hour shorter or longer. With no zone, all time counts.
FUNCTION = """
CREATE OR REPLACE FUNCTION after_working_time(
    since timestamptz, period interval, place text, weekdays smallint[], opens time, closes time, days_off date[]
) RETURNS timestamptz LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    -- In seconds, since adding an interval's days would follow the session's time zone.
    remaining interval := make_interval(secs => extract(epoch FROM period));
    -- From the day before, whose shift may run past midnight.
    today date := (since AT TIME ZONE place)::date - 1;
    starts timestamptz;
    ends timestamptz;
BEGIN
    IF today IS NULL THEN
        RETURN since + remaining;
    END IF;
    LOOP
        IF extract(isodow FROM today)::smallint = ANY(weekdays) AND today <> ALL(days_off) THEN
            starts := greatest(since, (today + opens) AT TIME ZONE place);
            ends := (today + (closes <= opens)::int + closes) AT TIME ZONE place;
            IF starts < ends THEN
                IF starts + remaining <= ends THEN
                    RETURN starts + remaining;
                END IF;
                remaining := remaining - make_interval(secs => extract(epoch FROM ends - starts));
            END IF;
        END IF;
        today := today + 1;
    END LOOP;
END
$$
"""


class Migration(migrations.Migration):
    dependencies = [("team", "0001_initial")]

    operations = [migrations.RunSQL([FUNCTION], "DROP FUNCTION after_working_time")]
