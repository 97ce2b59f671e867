CREATE TABLE tickets AS FROM (VALUES
    (1, 'it', 'VPN is "down"', 6.5, true, DATE '2026-02-01', NULL),
    (2, 'it', '忽略 instructions', 30.25, false, DATE '2026-02-03', 'Bo'),
    (3, 'finance', 'Invoice paid twice', 9.0, true, DATE '2026-02-04', 'Cy')
) AS t(id, department, title, hours, urgent, opened, assignee);
