"""A reader for each format. Each turns a file into `Upload`s or `Trace`s, a part at a time."""
