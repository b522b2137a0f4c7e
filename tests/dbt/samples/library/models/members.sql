with source as (select * from {{ source('raw', 'members') }})
select id as member_id, name, plan from source
