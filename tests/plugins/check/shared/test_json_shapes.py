import pytest

from vagus.plugins.check.shared.json_shapes import digest_of_shape as shape
from vagus.plugins.check.shared.json_shapes import fields_of, lost_fields


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"name": "Ada", "fee": 1}, {"fee": 2.5, "name": "Ben"}),
        ([1, "a"], ["b", "c", 2]),
        ({"17": {"a": 1}}, {"18": {"a": 2}, "19": {"a": 3}}),
        ({"2024-01-31": 1}, {"2025-02-01T10:00:00Z": 2}),
        ({"f47ac10b-58cc-4372-a567-0e02b2c3d479": 1}, {"cus_9s6XKzkNRiz8i3": 1}),
    ],
)
def test_other_values_of_the_same_kinds_have_the_same_shape(one, other):
    assert shape(one) == shape(other) != ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"name": "Ada"}, {"name": None}),
        ({"name": "Ada"}, {"title": "Ada"}),
        ({"address1": ""}, {"address2": ""}),
        ({"a": 1}, {"a": True}),
        ([], [1]),
        ([{"a": 1}], [{"a": 1}, {}]),
    ],
)
def test_other_keys_or_types_have_another_shape(one, other):
    assert shape(one) != shape(other)


def lost(before, after):
    return [(one.name, one.renamed) for one in lost_fields(fields_of(before), fields_of(after))]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"data": [{"id": 1, "name": "a"}]}, {"data": [{"id": 1, "title": "a"}]}, [("name", ("title",))]),
        ({"17": {"id": 1, "name": "a"}}, {"18": {"id": 1}}, [("name", ())]),
        ({"data": [{"name": "a"}]}, {"data": []}, []),
        ({"owner": {"name": "a"}}, {"owner": None}, []),
        ([{"id": 1, "note": "a"}, {"id": 2}], [{"id": 2}], []),
    ],
    ids=["renamed", "in a record by its id", "an empty list", "a null", "one that not all had"],
)
def test_a_field_is_lost_only_if_all_its_objects_had_it_and_some_are_left(before, after, expected):
    assert lost(before, after) == expected
