"""The local vision-language model. Importing any module here imports torch."""
