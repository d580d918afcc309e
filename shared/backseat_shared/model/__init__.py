"""The local vision-language model. Nearly every module here imports torch."""
