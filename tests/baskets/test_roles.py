import pytest

import longtail as lt


@pytest.mark.parametrize(
    ("header", "options", "item", "basket", "user", "time"),
    [
        ("user,time,query", {}, "query", ["user"], "user", "time"),
        ("AnonID,Query,QueryTime,ClickURL", {}, "Query", ["AnonID"], "AnonID", "QueryTime"),
        ("User ID,Search Term", {}, "Search Term", ["User ID"], "User ID", None),
        ("session_id,user_id,time,q", {}, "q", ["session_id"], "user_id", None),
        ("user,url,tag,time", {}, "tag", ["user", "url"], "user", None),
        ("user,url,tag", {"item": "url"}, "url", ["user", "tag"], "user", None),
        ("InvoiceNo,StockCode,CustomerID,Date", {}, "StockCode", ["InvoiceNo"], "CustomerID", None),
        ("order,sku,customer", {"user": False}, "sku", ["order"], None, None),
        ("user,time,tags", {"split": ";"}, "tags", [], "user", None),
        (
            "who,when,what",
            {"user": "who", "time": "when", "item": "what"},
            "what",
            ["who"],
            "who",
            "when",
        ),
    ],
)
def test_roles_follow_usual_names(write, tmp_path, header, options, item, basket, user, time):
    log = write(f"{header}\n" + ",".join(["1"] * len(header.split(","))))
    info = lt.build(log, tmp_path / "a", **options).info
    assert (info["item"], info["basket"], info["user"], info["time"]) == (item, basket, user, time)


def test_a_date_beside_a_time_is_not_guessed_at(write, tmp_path):
    log = write("user,date,time,query\na,2026-01-01,10:00,x\na,2026-01-01,11:00:30,y\n")
    with pytest.raises(lt.InputError, match="both 'date' and 'time'"):
        lt.build(log, tmp_path / "a")
    assert lt.build(log, tmp_path / "a", basket=["user", "date"], time="time").info["baskets"] == 2
