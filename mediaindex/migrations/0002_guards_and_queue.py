"""What Django's models can't say: rules that span rows, and dramatiq's own tables."""

from typing import Any

import dramatiq_postgres
from django.db import migrations

# Unique indexes forbid a second; these forbid none. They wait for the commit, to allow a swap.
NEVER_NONE = """
CREATE FUNCTION mediaindex_{name}() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
BEGIN
    IF (SELECT NOT bool_or({chosen}) FROM mediaindex_{table} WHERE {among}) THEN
        RAISE check_violation USING MESSAGE = '{message}';
    END IF;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER {name} AFTER INSERT OR UPDATE OR DELETE ON mediaindex_{table}
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION mediaindex_{name}()
"""

# The history can't be rewritten, and nor can what a decision said.
APPEND_ONLY = """
CREATE FUNCTION mediaindex_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE check_violation USING MESSAGE = 'the review history is append-only';
END $$;

CREATE TRIGGER change_is_kept BEFORE UPDATE OR DELETE ON mediaindex_change
    FOR EACH ROW EXECUTE FUNCTION mediaindex_refuse();

CREATE TRIGGER decision_is_kept BEFORE UPDATE ON mediaindex_decision
    FOR EACH ROW WHEN (to_jsonb(OLD) - 'stands' <> to_jsonb(NEW) - 'stands')
    EXECUTE FUNCTION mediaindex_refuse();
"""

FOLDED_INDEXES = """
CREATE INDEX mediaindex_title ON mediaindex_movie USING gin (mediaindex_fold(title) gin_trgm_ops);
CREATE INDEX mediaindex_identifier ON mediaindex_movie (left(mediaindex_fold(identifier), 500));
CREATE INDEX mediaindex_collection ON mediaindex_movie (left(mediaindex_fold(collection), 500));
"""

# Searches read an index alone only where the table has been vacuumed since it last changed.
VACUUM_OFTEN = """
ALTER TABLE mediaindex_entry SET (
    autovacuum_vacuum_insert_scale_factor = 0.01,
    autovacuum_vacuum_scale_factor = 0.02,
    autovacuum_analyze_scale_factor = 0.02
)
"""


def create_queue_tables(apps: Any, schema_editor: Any) -> None:
    with schema_editor.connection.cursor() as cursor:
        dramatiq_postgres.init(cursor)


class Migration(migrations.Migration):
    dependencies = [("mediaindex", "0001_initial")]

    operations = [
        migrations.RunSQL(
            NEVER_NONE.format(
                name="some_result_is_current",
                table="result",
                chosen="is_current",
                among="movie_id = coalesce(OLD.movie_id, NEW.movie_id)",
                message="one result of each movie must be current",
            )
        ),
        migrations.RunSQL(
            NEVER_NONE.format(
                name="some_version_is_in_production",
                table="modelversion",
                chosen="stage = 'production'",
                among="true",
                message="one model version must be in production",
            )
        ),
        migrations.RunSQL(APPEND_ONLY),
        migrations.RunSQL(FOLDED_INDEXES),
        migrations.RunSQL(VACUUM_OFTEN),
        migrations.RunPython(create_queue_tables),
    ]
