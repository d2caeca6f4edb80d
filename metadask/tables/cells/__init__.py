"""From the text in cells to numbers, dates and categories.

- ``1,5``, ``1.234,5``, ``1 234.5``, ``$5``, ``5%``, ``(5)`` and ``5-`` are numbers. A unit sign is
  dropped, so ``5%`` is 5.
- An empty cell, ``?``, ``NA``, ``N/A``, ``NaN``, ``null`` and ``#N/A`` are missing. Among numbers
  and dates, so are ``-``, ``.``, ``none`` and ``missing``.
- ``2024-12-31``, ``31/12/2024``, ``12/31/2024``, ``31 Dec 2024``, ``31DEC24`` and ``Tuesday,
  December 31, 2024`` are dates, with or without a time. They are in UTC where a zone is given.
  Two-digit years run from 1969 to 2068.
- In every format, a time of day or a duration becomes a number of days, so ``6:00`` is 0.25 and
  ``30:00:00`` is 1.25. Text with one colon counts as hours and minutes, unless the column holds
  only titres such as ``1:10`` and ``1:40``.
- A few words among numbers, such as ``#DIV/0!``, are missing. With many words the column becomes
  categories. Both draw a warning.
- ``Oslo`` and ``OSLO`` in one feature are two categories, with a warning.

Each of the rules for measurements draws a warning that names the column. None applies to the
target, or to a column under ``categorical``.

- Beside exact numbers, ``>200``, ``<0.01`` and ``≥90`` are read as their limits. Bands such as
  ``<50`` and ``>=50`` stay categories, as do the counts 1, 2, 3 and ``>3``.
- ``0.94 mg/L``, ``70kg`` and ``36.6°C`` are numbers if the column has one unit. Bare numbers of
  about the same size share it, and the warning lists them.
- Nothing is converted between units, or between ``55%`` and ``0.55``. Cells that are not in the
  usual unit count as words among the numbers.
- ``inf`` is kept, and is missing for every classifier.
- ``-1``, ``-9``, ``99``, ``-999`` and the like are kept as numbers, even far from all other values.
  List one under ``missing`` if it is a code.
- ``45292`` is a spreadsheet's day number, here 1 January 2024, if it stands among dates or such
  numbers fill a column with ``date`` or ``DOB`` in its name.
"""
