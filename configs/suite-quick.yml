# A first look at a new solver: binarsity run suite-quick --add mine.py
# It has the sets of `suite` and its fastest methods, with three splits of the small sets and one
# of the others. One split can move its figures, so quote those of `suite`.
objective:
  - binarsity: {task: prediction, budget: 30, n_folds: 5}
dataset:
  - suite:
      max_rows: 15000
      set: [
        airfoil_self_noise, Amazon_employee_access, anneal,
        Another-Dataset-on-used-Fiat-500, bank-marketing, Bank_Customer_Churn,
        blood-transfusion-service-center, churn, coil2000_insurance_policies,
        concrete_compressive_strength, credit-g, credit_card_clients_default,
        customer_satisfaction_in_airline, diabetes, Diabetes130US, diamonds,
        E-CommereShippingData, Fitness_Club, Food_Delivery_Time, GiveMeSomeCredit,
        healthcare_insurance_expenses, heloc, houses,
        HR_Analytics_Job_Change_of_Data_Scientists, in_vehicle_coupon_recommendation,
        Is-this-a-good-customer, jm1, Marketing_Campaign, maternal_health_risk, MIC,
        online_shoppers_intention, physiochemical_protein, polish_companies_bankruptcy,
        qsar-biodeg, QSAR_fish_toxicity, seismic-bumps, splice,
        students_dropout_and_academic_success, website_phishing, wine_quality,
      ]
solver:
  - binarsity
  - binarsity: {interactions: 20, smooth: true}
  - lasso
  - bagged-lightgbm
  - constant
