"""WordPress, read through its API and through its HTML."""

import json

import pytest

from tests.support import wordpress

POSTS, COMMENTS_A_POST = 100, 30

SEED = f"""
wp_defer_comment_counting(true);
for ($p = 1; $p <= {POSTS}; $p++) {{
    $day = strtotime('2024-01-01 08:00 UTC') + $p * 86400;
    $post = post("Tide table $p", gmdate('Y-m-d H:i:s', $day));
    $last = 0;
    for ($c = 1; $c <= ($p == 7 ? 130 : {COMMENTS_A_POST}); $c++) {{
        $author = $c % 10 == 2 ? 'harbourmaster' : "Sailor O'Neill $c";
        $text = "Note $c on post $p: \\"Ebbe\\" & Flut -- it's <b>größer</b>...";
        $last = comment($post, $author, $text, $day + 3600 + $c * 60, $c % 5 > 1 ? $last : 0);
    }}
}}
wp_defer_comment_counting(false);
wp_insert_comment(['comment_post_ID' => $post, 'comment_type' => 'pingback',
    'comment_author' => 'Another blog', 'comment_content' => '[...] links here [...]']);
$quiet = post('Quiet post', '2023-05-01 09:00:00');
comment($quiet, 'Early bird', 'Held at first.', 1683000000, 0, 0);
comment($post, 'Night owl', 'The newest of the first night.', $day + 9000);
"""
CHANGES = f"""
function of($number) {{
    $post = get_page_by_title("Tide table $number", OBJECT, 'post')->ID;
    return get_comments(['post_id' => $post, 'order' => 'ASC', 'type' => 'comment']);
}}
$old = of(3)[0];
comment($old->comment_post_ID, 'Late reader', 'A late reply.', time() - 60, $old->comment_ID);
comment(post('Storm warning', '2026-01-01 09:00:00'), 'First reader', 'A new thread.', time() - 30);
wp_update_comment(['comment_ID' => of({POSTS})[4]->comment_ID, 'comment_content' => 'Edited.']);
wp_trash_comment(of({POSTS})[9]->comment_ID);
wp_delete_comment(of(3)[28]->comment_ID, true);
"""
TRUTH = """
foreach (get_comments(['status' => 'approve', 'type' => 'comment']) as $c)
    $all[$c->comment_ID] = [$c->comment_parent ?: null, $c->comment_author, $c->comment_date_gmt,
        $c->user_id == 1, get_the_title($c->comment_post_ID)];
echo json_encode($all);
"""
STORED = """
SELECT c.external_id, parent.external_id, c.author,
       to_char(c.created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'),
       c.is_thread_author, t.title
FROM comments c JOIN threads t ON t.id = c.thread_id
LEFT JOIN comments parent ON parent.id = c.parent_id
WHERE c.outlet = %s AND c.deleted_at IS NULL"""


@pytest.fixture(scope="module")
def blog():
    if not wordpress.is_installed():
        pytest.skip("WordPress, PHP and MariaDB are not installed: see .ci/run")
    with wordpress.serving() as blog:
        blog.php(SEED)
        yield blog


def test_api_and_html_agree_with_the_blog_on_two_nights(blog, project):
    project.configure(
        keep_names=True,
        api={"url": blog.url, "delay_seconds": 0},
        html={"url": blog.url, "delay_seconds": 0, "platform": "html"},
    )

    def night():
        project.collect()
        truth = json.loads(blog.php(TRUTH))
        for outlet in ("api", "html"):
            assert {row[0]: list(row[1:]) for row in project.sql(STORED, outlet)} == truth
        differing = """SELECT array_agg(text) FROM comments GROUP BY external_id
            HAVING count(DISTINCT (text, deleted_at IS NULL)) > 1 OR count(*) <> 2"""
        assert project.sql(differing) == []
        return dict(project.sql("SELECT source, requests FROM source_runs ORDER BY run_id"))

    first = night()
    blog.php(CHANGES)
    second = night()

    gone = "SELECT text FROM comments WHERE outlet = 'api' AND deleted_at IS NOT NULL ORDER BY 1"
    assert project.sql(gone) == [
        (f"Note 10 on post {POSTS}: “Ebbe” & Flut — it’s größer…",),
        ("Note 29 on post 3: “Ebbe” & Flut — it’s größer…",),
    ]
    assert project.value("SELECT count(*) FROM comments WHERE text = 'Edited.'") == 2
    assert second["api"] < first["api"] / 4
    assert second["html"] < first["html"] / 4

    # Neither a deletion in a long quiet thread nor a late approval shows anywhere but in the total.
    blog.php("""
        $post = get_page_by_title('Tide table 40', OBJECT, 'post')->ID;
        wp_spam_comment(get_comments(['post_id' => $post])[0]->comment_ID);
        wp_set_comment_status(get_comments(['status' => 'hold'])[0]->comment_ID, 'approve');
        comment($post + 1, 'Another', 'So that the total differs.', 1700000000, 0, 0);
        wp_trash_comment(get_comments(['post_id' => $post])[0]->comment_ID);
    """)
    project.collect(["api"])
    assert {row[0] for row in project.sql(STORED, "api")} == json.loads(blog.php(TRUTH)).keys()


def test_a_private_post_spares_the_others_and_totals_lead_to_a_deletion(site, nights):
    posts = {number + 1: number // 150 + 1 for number in range(150 * 16)}
    wordpress.mock_api(site, posts, private := set())
    assert nights(site.url).rows_new == 2400

    private.update({2, 9})
    assert nights(site.url, recrawl=True).status == "succeeded"
    del posts[1600]
    site.take_paths()
    assert (nights(site.url).status, nights.deleted()) == ("succeeded", ["1600"])
    assert len(site.take_paths()) < 20
