select l.*, m.plan, f.fined from {{ ref('loans') }} l
left join {{ ref('members') }} m on m.member_id = l.member_id
left join {{ ref('fines_by_loan') }} f on f.loan_id = l.loan_id
