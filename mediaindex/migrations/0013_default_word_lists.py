from typing import Any

from django.db import migrations

COUNT_LINES = """
UPDATE mediaindex_subtitles SET line_count = counted.line_count
FROM (SELECT subtitles_id, count(*) AS line_count FROM mediaindex_line GROUP BY 1) AS counted
WHERE id = subtitles_id
"""

THREATS = """
kill you, kill him, kill her, kill them, kill us, kill everyone, kill your, murder you,
shoot you, shoot him, shoot her, shoot them, I'll shoot, I will shoot, stab you, strangle you,
gonna hurt you, going to hurt you, I'll hurt you, I will hurt you, I'll cut you, hunt you down,
cut your throat, slit your throat, break your neck, break your legs, break your arm, wring your neck,
blow your head, blow your brains, smash your face, smash your head, bash your, rip your, tear you apart,
beat you up, beat you to death, kick your ass, kick your arse, burn you alive, bury you alive,
you're dead, you are dead, you're a dead man, you're gonna die, you're going to die,
you are going to die, you will die, you'll die, prepare to die, or you die, or he dies, or she dies,
make you pay, make you suffer, you'll pay for, you will pay for, you'll regret, you will regret,
you'll be sorry, I know where you live, watch your back
"""
# A word in quotes has innocent forms: "pricked", "cocked".
STRONG_LANGUAGE = """
fuck*, motherfuck*, shit, shitty, shite, shithead, bullshit*, cunt, bastard, bitch, "ass", asshole,
"arse", arsehole, bollocks, bugger, "cock", cocksucker, dickhead, "prick", piss, twat, wank*, whore,
slut, goddamn*, god damn, faggot, "nigger", "niggers"
"""


def add_default_word_lists(apps: Any, schema_editor: Any) -> None:
    for name, label, terms in (
        ("threats", "Threats", THREATS),
        ("strong-language", "Strong language", STRONG_LANGUAGE),
    ):
        is_taken = apps.get_model("mediaindex", "Concept").objects.filter(name=name).exists()
        apps.get_model("mediaindex", "WordList").objects.create(
            name=f"spoken-{name}" if is_taken else name,
            label=label,
            language="en",
            terms="\n".join(term.strip() for term in terms.split(",")),
        )


class Migration(migrations.Migration):
    dependencies = [("mediaindex", "0012_transcripts_and_word_lists")]

    operations = [
        migrations.RunSQL(COUNT_LINES, migrations.RunSQL.noop),
        migrations.RunPython(add_default_word_lists, migrations.RunPython.noop),
    ]
