"""Let a purge delete a film's history, and bring paths and subtitle files up to date."""

from django.db import migrations

DELETE_ONLY_IN_A_PURGE = """
CREATE FUNCTION mediaindex_refuse_unless_purged() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM mediaindex_purge WHERE movie_id = OLD.movie_id) THEN
        RAISE check_violation USING MESSAGE = 'the review history is append-only';
    END IF;
    RETURN OLD;
END $$;
DROP TRIGGER change_is_kept ON mediaindex_change;
CREATE TRIGGER change_is_kept BEFORE UPDATE ON mediaindex_change
    FOR EACH ROW EXECUTE FUNCTION mediaindex_refuse();
CREATE TRIGGER change_is_kept_until_purged BEFORE DELETE ON mediaindex_change
    FOR EACH ROW EXECUTE FUNCTION mediaindex_refuse_unless_purged();
"""

RECORD_LAST_PATHS = """
UPDATE mediaindex_movie AS movie SET last_path = (
    SELECT path FROM mediaindex_location WHERE movie_id = movie.id ORDER BY id DESC LIMIT 1
)
"""

# Format 1 kept the subtitle files of former locations. A row stays if its file lies under the
# directory of one of its film's files, and is read again by the next scan.
REFRESH_SIDECARS = r"""
CREATE TEMPORARY TABLE stale_subtitles ON COMMIT DROP AS
SELECT id FROM mediaindex_subtitles AS subtitles
WHERE path IS NOT NULL AND NOT EXISTS (
    SELECT FROM mediaindex_location AS location
    WHERE location.movie_id = subtitles.movie_id AND starts_with(
        encode(subtitles.path, 'escape'),
        regexp_replace(encode(location.path, 'escape'), '[^/]*$', '')
    )
);
DELETE FROM mediaindex_line WHERE subtitles_id IN (SELECT id FROM stale_subtitles);
DELETE FROM mediaindex_subtitles WHERE id IN (SELECT id FROM stale_subtitles);
UPDATE mediaindex_subtitles SET modified_ns = NULL WHERE path IS NOT NULL;
"""


class Migration(migrations.Migration):
    dependencies = [("mediaindex", "0005_purges_streams_and_imports")]

    operations = [
        migrations.RunSQL(DELETE_ONLY_IN_A_PURGE),
        migrations.RunSQL(RECORD_LAST_PATHS),
        migrations.RunSQL(REFRESH_SIDECARS),
    ]
