select id as loan_id, member_id, days from {{ source('raw', 'loans') }}
