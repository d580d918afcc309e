"""The test applications. Nothing that ships is trained or tuned on them, and their wordings are model-written."""

NAMES = ("shaarli", "mediawiki", "otterwiki", "wagtail")
