sources:
  - name: raw
    tables:
      - name: members
        columns:
          - name: name
            data_tests:
              - not_null: {name: one_is_a_warning, config: {error_if: ">2"}}
              - not_null: {name: two_are_allowed, config: {error_if: ">5", warn_if: ">2"}}
              - not_null: {name: only_warns, config: {severity: warn, error_if: ">0", warn_if: ">=2", tags: [soft]}}
              - not_null: {name: gold_only, config: {where: "plan = 'gold'"}}
              - not_null: {name: limited, config: {limit: 1}}
              - not_null: {name: odd_threshold, config: {error_if: "in (1, 2)"}}
              - not_null: {name: switched_off, config: {enabled: false}}
              - dbt_utils.not_empty_string
          - name: plan
            data_tests:
              - accepted_values: {arguments: {values: [basic]}}
      - name: loans
        config: {loaded_at_field: now(), freshness: {warn_after: {count: 1, period: day}}}
        data_tests:
          - dbt_utils.unique_combination_of_columns:
              {arguments: {combination_of_columns: [id, member_id]}, config: {severity: warn}}
          - dbt_utils.expression_is_true: {arguments: {expression: days < 30}}
          - dbt_utils.equal_rowcount: {arguments: {compare_model: "source('raw', 'fines')"}}
          - dbt_utils.equal_rowcount: {arguments: {compare_model: "ref('loans')"}}
        columns:
          - name: id
            data_tests:
              - unique: {name: repeats_are_summed, config: {fail_calc: sum(n_records), error_if: ">4"}}
          - name: member_id
            data_tests:
              - relationships: {arguments: {to: "ref('members')", field: member_id}}
          - name: days
            data_tests:
              - dbt_utils.accepted_range: {arguments: {min_value: 0, max_value: 40, inclusive: false}}
      - {name: fines, columns: [{name: id, data_tests: [unique, not_null]}]}
      - {name: visits}

models:
  - {name: members, columns: [{name: member_id, data_tests: [unique, not_null]}]}
  - {name: loans, columns: [{name: loan_id, data_tests: [unique]}]}
  - {name: fines_by_loan, columns: [{name: loan_id, data_tests: [unique]}]}
  - {name: loan_costs, columns: [{name: loan_id, data_tests: [unique]}]}
  - {name: fanned_out, columns: [{name: loan_id, data_tests: [unique]}]}
  - {name: fanned_out_upstream, columns: [{name: loan_id, data_tests: [unique]}]}
  - {name: counted_twice, columns: [{name: member_id, data_tests: [unique]}]}
  - {name: visitors, columns: [{name: member_id, data_tests: [unique]}]}
  - {name: large_fines, columns: [{name: loan_id, data_tests: [unique]}]}
  - {name: merged, columns: [{name: loan_id, data_tests: [unique]}]}
  - {name: appended, columns: [{name: loan_id, data_tests: [unique]}]}
  - {name: scored, columns: [{name: loan_id, data_tests: [unique]}]}
