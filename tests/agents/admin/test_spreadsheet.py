from decimal import Decimal

from agents.admin.spreadsheet import csv_response


def test_a_number_is_written_in_plain_digits_and_without_quotes():
    numbers = [*map(Decimal, ["0E-10", "1.5E-7", "100.0000000000", "-2.50"]), 1e-07, 2.5, 7, True]
    written = csv_response("a.csv", [], [numbers]).content.decode().splitlines()[1]
    assert written == "0,0.00000015,100.0000000000,-2.50,0.0000001,2.5,7,True"
