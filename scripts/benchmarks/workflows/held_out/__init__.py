"""The test applications, with model-written wordings. Do not tune on them; docs/figures.md says what was mended."""

NAMES = ("shaarli", "mediawiki", "otterwiki", "wagtail")
